package vector

const (
	// panelEntries stay in the first-level cache through all of an operation's passes.
	panelEntries = 2048
	maxPanelRows = 64
)

// A panel is a few rows, on which an operation finishes before it goes on.
type panel struct{ first, rows, width, total int }

// firstPanel starts the loop
//
//	for p := firstPanel(x, width); p.rows > 0; p.next()
func firstPanel(x []float32, width int) panel {
	total := len(x) / width
	return panel{rows: min(max(panelEntries/width&^(sideBySide-1), sideBySide), maxPanelRows, total), width: width, total: total}
}

func (p *panel) next() {
	p.first += p.rows
	p.rows = min(p.rows, p.total-p.first)
}

// of returns the panel's entries in x.
func (p *panel) of(x []float32) []float32 { return x[p.first*p.width:][:p.rows*p.width] }
