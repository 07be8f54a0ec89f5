package kernel

// Transpose sets dst, of cols by rows, to the transpose of src, of rows by cols. They must not overlap.
func Transpose(dst, src []float32, rows, cols, dstStride, srcStride int) {
	if rows == 0 || cols == 0 {
		return
	}
	_, _ = dst[(cols-1)*dstStride:][rows-1], src[(rows-1)*srcStride:][cols-1]
	side := active.vector.lanes
	if side == 0 || min(rows, cols) < side {
		for col := range cols {
			for row, out := 0, dst[col*dstStride:][:rows]; row < len(out); row++ {
				out[row] = src[row*srcStride+col]
			}
		}
		return
	}
	// A square that would reach past an edge is moved back.
	for row := 0; row < rows; row += side {
		top, last := min(row, rows-side), cols-side
		active.vector.transpose(&dst[top], dstStride, side*dstStride, &src[top*srcStride], srcStride, side, cols/side)
		if cols%side > 0 {
			active.vector.transpose(&dst[last*dstStride+top], dstStride, 0, &src[top*srcStride+last], srcStride, 0, 1)
		}
	}
}
