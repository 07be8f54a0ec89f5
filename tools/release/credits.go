package main

const module = "github.com/lockstep/lockstep"

// A credit is what a package owes beyond the licence files in and above its folder.
type credit struct {
	text string
	file string // relative to the package
}

// credits must name each of our packages that embeds a file, so that none ships unexamined.
var credits = map[string]credit{
	module + "/train": {text: `The built-in digits are the test set of "Optical Recognition of Handwritten Digits"
by E. Alpaydin and C. Kaynak, UCI Machine Learning Repository, under CC BY 4.0
(https://creativecommons.org/licenses/by/4.0/). They were laid out as a table with a header.`},
	module + "/internal/app/page": {
		text: "The page of lockstep ui embeds uPlot (https://github.com/leeoniya/uPlot).",
		file: "assets/uplot/LICENSE",
	},
	module + "/internal/compute/detmath": {
		text: "Random numbers use the mixing function of the SplitMix64 generator.",
	},
	"gonum.org/v1/plot/font/liberation": {
		text: "Charts embed the Liberation fonts, under the LICENSE-SIL of codeberg.org/go-fonts/liberation.",
	},
	"golang.org/x/image/font/gofont/goregular": {
		text: "Charts embed the Go fonts.",
		file: "../ttfs/README",
	},
	"github.com/golang/freetype/raster": {
		text: `This software is based in part on the work of the FreeType Team (www.freetype.org).
Of the two licences that Freetype-Go offers, it is used under the FreeType License.`,
		file: "../licenses/ftl.txt",
	},
}
