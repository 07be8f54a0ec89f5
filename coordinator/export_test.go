package coordinator

// GRPCAddress is what workers learn from gossip.
func (c *Coordinator) GRPCAddress() string { return c.address.String() }

// GossipName is what a worker's greeting must ask for.
func (c *Coordinator) GossipName() string { return c.member.Name() }

// Release frees what the system would free of a coordinator that is killed.
func (c *Coordinator) Release() error { return c.close() }
