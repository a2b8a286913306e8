package core

func (c *Core) addModels() error { return nil }
