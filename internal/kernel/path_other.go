package kernel

func vectorPaths() []*Path { return nil }
