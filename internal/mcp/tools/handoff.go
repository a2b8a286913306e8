package tools

func handoffTools() []Tool { return nil }
