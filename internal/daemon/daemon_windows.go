package daemon

func address(string) string { return "127.0.0.1:0" }
