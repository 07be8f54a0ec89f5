package train

import _ "embed" // for the digits

// digitsPath stands for the embedded digits as the value of data.train.
const digitsPath = "builtin:digits"

// digitsCSV holds 1,797 images of 8×8 pixels from "Optical Recognition of
// Handwritten Digits" by E. Alpaydin and C. Kaynak, UCI Machine Learning
// Repository, under CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/),
// laid out as a table with a header.
//
//go:embed digits.csv.gz
var digitsCSV []byte

// digitsJob is the job that runs when no file is named.
//
//go:embed digits.toml
var digitsJob string
