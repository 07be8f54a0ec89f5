package report

import (
	"bytes"
	"io"
	"text/tabwriter"
)

// writeTable writes rows in aligned columns.
func writeTable(w io.Writer, rows [][]string) error {
	var text bytes.Buffer
	for _, row := range rows {
		for column, value := range row {
			if column > 0 {
				text.WriteByte('\t')
			}
			text.WriteString(Printable(value))
		}
		text.WriteByte('\n')
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := text.WriteTo(table); err != nil {
		return err
	}
	return table.Flush()
}
