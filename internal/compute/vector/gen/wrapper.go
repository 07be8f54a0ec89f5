package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var leadingCapitals = regexp.MustCompile(`^[A-Z]+`)

func unexported(name string) string {
	return leadingCapitals.ReplaceAllStringFunc(name, strings.ToLower)
}

func assemblyName(l *loop, t target) string { return unexported(l.name) + t.suffix() }

func twinName(l *loop) string { return unexported(l.name) + "Go" }

// parameters declares a loop's operands, with prefix before the type of each that is not a single number.
func parameters(l *loop, prefix string) string {
	var list []string
	for _, o := range l.operands {
		if o.extent == justOne {
			list = append(list, o.name+" "+o.precision.goType())
		} else {
			list = append(list, o.name+" "+prefix+o.precision.goType())
		}
	}
	return strings.Join(list, ", ")
}

// writeWrapper returns the function that checks a loop's lengths and runs the right form of it.
// Its calls are direct, so that no argument escapes to the heap. The first target has the widest vectors.
func writeWrapper(l *loop, targets []target) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	first := l.operands[slices.IndexFunc(l.operands, func(o *operand) bool { return o.extent == eachEntry })]
	line("\n// %s", strings.ReplaceAll(l.doc, "\n", "\n// "))
	count, sizes := "len("+first.name+")", l.sizes()
	if strides := l.strides(); strides != nil {
		line("func %s(%s, %s int) {\nif rows == 0 || width == 0 {\nreturn\n}", l.name, parameters(l, "[]"), strings.Join(sizes, ", "))
		count, sizes = "rows*width", sizes[:len(sizes)-len(strides)]
		for _, stride := range strides {
			sizes = append(sizes, fmt.Sprintf("(%s-width)*%d", stride, single))
		}
	} else if l.hasRows() {
		line("func %s(%s, width int) {\nif len(%s) == 0 {\nreturn\n}\nrows := len(%[3]s) / width", l.name, parameters(l, "[]"), first.name)
	} else {
		line("func %s(%s) {\nwidth := len(%s)\nif width == 0 {\nreturn\n}", l.name, parameters(l, "[]"), first.name)
	}
	lengths := map[extent]string{eachEntry: count, eachColumn: "width", eachRow: "rows"}
	var names, pointers, tails []string
	for _, o := range l.operands {
		names = append(names, o.name)
		if o.extent == justOne {
			pointers, tails = append(pointers, o.name), append(tails, o.name)
			continue
		}
		tails = append(tails, o.name+"[width:]")
		if pointers = append(pointers, "&"+o.name+"[0]"); o.stride != "" {
			line("_ = %s[(rows-1)*%s:][width-1]", o.name, o.stride)
		} else if o != first || l.strides() != nil {
			line("_ = %s[%s-1]", o.name, lengths[o.extent])
		}
	}
	if l.hasShorts() && len(targets) > 0 {
		widest := targets[0].vectorBytes() / int(single)
		line("if tail := width %% %d; tail > 0 {\nwidth -= tail\n%s(%s, tail)\n}", widest, twinName(l), strings.Join(tails, ", "))
	}
	for _, t := range targets {
		line("if active == on%s {\n%s(%s)\nreturn\n}", t.suffix(), assemblyName(l, t), strings.Join(append(pointers, sizes...), ", "))
	}
	line("%s(%s)\n}", twinName(l), strings.Join(append(names, l.sizes()...), ", "))
	for _, t := range targets {
		line("\n//go:noescape\nfunc %s(%s, %s int)", assemblyName(l, t), parameters(l, "*"), strings.Join(l.sizes(), ", "))
	}
	return text.String()
}
