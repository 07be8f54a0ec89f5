package conv

// A Layer is all that decides how a convolution is computed.
type Layer struct {
	In      Shape
	Window  Window
	Filters int
	ReLU    bool
	// Pool is a max pool that follows at once, or zero. The convolution's own output then never leaves the cache.
	Pool Window
}

// A Pass is forward, or backward to the input. Each has its own packed form of the filters.
type Pass int

// The passes.
const (
	Forward Pass = iota
	Backward
)

// A method turns a convolution into matrix products. It computes a band of a group's rows at a time.
type method interface {
	// arrange lays out PyTorch's weights as filters, and restore takes the filters' gradient back. Both work on a range of the filters.
	arrange(filters, weights []float32, from, to int, s *Scratch)
	restore(weightGrad, filterGrad []float32, from, to int, s *Scratch)
	// factors counts the right operands of a pass's products, and factor returns one.
	factors(pass Pass) int
	factor(filters []float32, pass Pass, i int) matrix

	// bandLen is about how many entries of scratch memory a band of so many rows takes.
	bandLen(rows int) float64

	forward(y, x Images, packed, bias []float32, relu bool, s *Scratch)
	// backward takes a gradient whose margins are zero.
	backward(g Grads, grad, x Images, s *Scratch)
}

// A layout is what a method makes of a layer.
type layout struct {
	in, out Shape
	window  Window
	// frame holds an image of the output, and the few entries that the products give besides.
	frame Shape
	// The method takes so many rows of its own for each image, and at a time.
	rows, band int
	filterLen  int
}

// A Plan is a layer with its method.
type Plan struct {
	Layer
	// Out is the shape of the result, after any pool.
	Out Shape

	layout
	isWinograd bool
}

// NewPlan takes a layer whose windows fit.
func NewPlan(l Layer) Plan {
	p := Plan{Layer: l, layout: layout{in: l.In, out: l.Window.Over(l.In), window: l.Window}}
	p.out.Channels = l.Filters
	if p.Out = p.out; p.pools() {
		p.Out = l.Pool.Over(p.out)
	}
	if p.isWinograd = p.suitsWinograd(); p.isWinograd {
		p.layOutWinograd()
	} else {
		p.layOutStrips()
	}
	if p.band < p.rows {
		p.band = evenly(p.rows, p.band)
	}
	return p
}

// evenly returns the size of the fewest equal parts of n that are within a limit.
func evenly(n, limit int) int { return ceilDiv(n, ceilDiv(n, limit)) }

// Group returns how many of some images to take at a time. The filters' gradient is the sum, in order, of the groups'.
// No other result depends on the groups.
func (p *Plan) Group(images int) int { return evenly(max(images, 1), max(p.band/p.rows, 1)) }

// ScratchLen returns about how many entries a thread needs for a group of some images. An int could overflow.
func (p *Plan) ScratchLen(images int) float64 {
	group := min(images, p.Group(images))
	return countOf(group, p.frame.Height, p.frame.Width, p.frame.Channels) + p.method().bandLen(min(p.band, group*p.rows))
}

func countOf(factors ...int) float64 {
	result := 1.0
	for _, factor := range factors {
		result *= float64(factor)
	}
	return result
}

func (p *Plan) pools() bool { return p.Pool != Window{} }

func (p *Plan) method() method {
	if p.isWinograd {
		return (*winograd)(&p.layout)
	}
	return (*strips)(&p.layout)
}

// FilterLen returns the number of entries in the arranged filters, and in their gradient.
func (p *Plan) FilterLen() int { return p.filterLen }

// Arrange writes a range of the filters, from weights of [filters, channels, height, width].
func (p *Plan) Arrange(filters, weights []float32, from, to int, s *Scratch) {
	p.method().arrange(filters, weights, from, to, s)
}

// Restore writes a range of the weights' gradient, from that of the filters.
func (p *Plan) Restore(weightGrad, filterGrad []float32, from, to int, s *Scratch) {
	p.method().restore(weightGrad, filterGrad, from, to, s)
}

// Packing returns in how many parts the filters are packed for a pass, and the length of each.
func (p *Plan) Packing(pass Pass) (parts, length int) {
	return p.method().factors(pass), packedLen(p.method().factor(nil, pass, 0))
}

// Variant is a number above 0, which two plans for the same weights share only if they pack those alike.
func (p *Plan) Variant(pass Pass) int {
	step := 0
	if !p.isWinograd {
		step = (*strips)(&p.layout).step()
	}
	return 2*step + 1 + int(pass)
}

// Pack writes one part of packed.
func (p *Plan) Pack(packed, filters []float32, pass Pass, part int) {
	_, length := p.Packing(pass)
	pack(packed[part*length:], p.method().factor(filters, pass, part))
}

// Forward sets y to the result for a group x. The bias may be nil. Choices is like y, and only a pool writes it.
func (p *Plan) Forward(y, choices, x, packed, bias []float32, s *Scratch) {
	images := p.In.Of(x)
	out, staged := p.framed(y, images.count, s)
	p.method().forward(out, images, packed, bias, p.ReLU, s)
	if p.pools() {
		p.Pool.MaxPool(y, choices, out)
	} else if result := p.out.Of(y); staged {
		result.copyFrom(out)
	}
}

// framed returns data as a group of the convolution's outputs, or scratch memory if data is not laid out as those.
func (p *Plan) framed(data []float32, count int, s *Scratch) (out Images, staged bool) {
	if staged = p.pools() || p.frame != p.out; staged {
		data = s.framed.take(count * p.frame.Len())
	}
	return Images{p.out, p.frame, count, data}, staged
}

// Grads are what a backward pass writes. One that is nil is not computed.
type Grads struct {
	// X needs Packed, the filters as packed for the backward pass.
	X, Packed []float32
	Filters   []float32
	// Add says to add to Filters, one band after another.
	Add bool
}

// IsOneBand reports whether a group is. [Grads.Add] then has the bits of adding the group's own gradient.
func (p *Plan) IsOneBand() bool { return p.band >= p.rows }

// Backward takes the gradient by the y of a group x, with zeros wherever the ReLU gave zero.
func (p *Plan) Backward(g Grads, grad, choices, x []float32, s *Scratch) {
	images := p.In.Of(x)
	out, staged := p.framed(grad, images.count, s)
	if p.pools() {
		p.Pool.MaxPoolGrad(out, grad, choices)
	} else if staged {
		out.copyFrom(p.out.Of(grad))
		out.clearMargins()
	}
	p.method().backward(g, out, images, s)
}
