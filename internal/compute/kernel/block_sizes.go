package kernel

// blockSizes says how a matrix product C = A·B is cut up, for one element type on one path.
// The names are those of BLIS:
//
//	MR×NR  the tile of C that a micro-kernel keeps in registers
//	KC     the depth along k of one pass; a KC×NR panel of B is sized for L1
//	MC     the rows of A that are packed at a time; the MC×KC block is sized for L2
//	NC     the columns of B that are packed at a time; the KC×NC block is sized for L3
//
// Each path has a table of these sizes. They affect only speed, except for [KC], which is therefore not in the tables.
type blockSizes struct {
	MR, NR int // These must match the micro-kernels.
	MC     int // an even multiple of MR, because complex products use half of it
	NC     int // a multiple of NR
	PackMR int // the stride of a packed panel of A: MR, rounded up to what the packer stores at once
}

// KC is the length along k of one chain of fused multiply-adds. It decides where sums are rounded,
// so it is the same for every path and type, and changing it would change the bits of results.
const KC = 256

// A sizeTable holds one path's block sizes. The 16-bit and complex types derive theirs from these.
type sizeTable struct{ float32, float64, int32 blockSizes }
