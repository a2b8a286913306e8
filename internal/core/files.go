package core

func (c *Core) addFiles() error { return nil }
