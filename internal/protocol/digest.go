package protocol

// A Digest is the hashes of named things, such as tensors, sorted by name.
type Digest []Hash

// Hash is one entry of a Digest.
type Hash struct {
	Name string
	Sum  uint64
}

// FirstDifference names the first thing that has another hash in other, or that only one digest has.
func (d Digest) FirstDifference(other Digest) (name string, differ bool) {
	for i := range max(len(d), len(other)) {
		switch {
		case i == len(d):
			return other[i].Name, true
		case i == len(other):
			return d[i].Name, true
		case d[i] != other[i]:
			return min(d[i].Name, other[i].Name), true
		}
	}
	return "", false
}
