package coordinator

// GRPCAddress is what workers learn from gossip.
func (c *Coordinator) GRPCAddress() string { return c.address.String() }
