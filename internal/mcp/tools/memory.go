package tools

func memoryTools() []Tool { return nil }
