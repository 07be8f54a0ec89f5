// Package cell reads the text of a table's cells: numbers, dates, labels, missing values and the names of columns.
package cell
