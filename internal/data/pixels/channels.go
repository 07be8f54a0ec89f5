package pixels

// IsGrey reports whether every pixel of a colour image has three equal channels.
func IsGrey(rgb []byte) bool {
	for ; len(rgb) >= Colour; rgb = rgb[Colour:] {
		if rgb[0] != rgb[1] || rgb[0] != rgb[2] {
			return false
		}
	}
	return true
}

// Convert copies an image, and makes it grey if into is shorter, or colour if into is longer.
func Convert(into, from []byte) {
	switch {
	case len(into) < len(from):
		for i := range into {
			// ITU-R BT.601. The weights add up to 2¹⁶, so a grey pixel keeps its value.
			r, g, b := int(from[Colour*i]), int(from[Colour*i+1]), int(from[Colour*i+2])
			into[i] = byte((19595*r + 38470*g + 7471*b + 1<<15) >> 16)
		}
	case len(into) > len(from):
		for i := range into {
			into[i] = from[i/Colour]
		}
	default:
		copy(into, from)
	}
}
