package train

import (
	"golang.org/x/text/encoding/htmlindex"

	"github.com/lockstep/lockstep/internal/data"
)

func init() { data.RegisterEncodings(htmlindex.Get) }
