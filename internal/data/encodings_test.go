package data

import "golang.org/x/text/encoding/htmlindex"

func init() { RegisterEncodings(htmlindex.Get) }
