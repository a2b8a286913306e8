package core

func (c *Core) addMemory() error { return nil }
