package core

import "memmoat/internal/memory"

func (c *Core) addMemory() error {
	c.Memory = memory.New(c.Store, c.Firewall)
	c.Memory.Register(c.router)
	c.Firewall.AddRecords(c.Memory)
	c.closers = append(c.closers, c.Memory.Close)
	return nil
}
