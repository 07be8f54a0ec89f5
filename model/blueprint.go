package model

// A Blueprint describes the data that a [Network] is to be built for. Do not change its slices.
type Blueprint struct {
	// Features is the count of numbers in a row, which may be 0.
	Features int
	// FeatureColumns names each feature and gives its units, for a task that predicts the input itself.
	// It is nil if there are more than 2²⁰ features.
	FeatureColumns []Column
	// Image is the shape of a row's features if they are an image, and otherwise zero.
	Image Image
	// Vocabulary is the number of IDs that words are hashed to, or 0 without text. Under a language task it is the number of tokens.
	Vocabulary int
	// Context is the number of tokens in a row if data.task is "language", and otherwise 0.
	Context int
	// IDs are the columns that data.columns calls "id" or "embedding".
	IDs []IDColumn
	// Targets are the columns of data.target or data.targets, or an array's labels. There may be none.
	Targets []Column
	// Outputs is the number of classes if data.target has classes, and otherwise the number of targets.
	// Under a language task it is Vocabulary.
	Outputs int
	// Seed is all that the first weights may depend on.
	Seed uint64
}

// An Image is the shape of an image. Its pixels lie row after row, with each pixel's channels together.
type Image struct{ Height, Width, Channels int }

// An IDColumn gives each row an integer, for an embedding table to look up.
type IDColumn struct {
	// Name is spelled as in the training file's header.
	Name string
	// Count is the number of rows that the table needs. ID 0 stands for
	// a missing value, and for any value that training did not see, or for an "embedding" saw only once.
	Count int
}

// IDCount returns the Count of the ID column called name, or 0 if there is none.
func (b Blueprint) IDCount(name string) int {
	for _, column := range b.IDs {
		if column.Name == name {
			return column.Count
		}
	}
	return 0
}

// A Column says what the network's numbers mean in a column of features, targets or predictions.
// With only a Name, the numbers stand for themselves.
type Column struct {
	Name string
	// Classes, if there are any, are the labels of the numbers 0, 1 and so on.
	// A prediction is rounded to the nearest, so the probability of a "yes" gives "no" or "yes".
	Classes []string
	// If Scale is not 0, the numbers are standardised: x stands for x·Scale + Center.
	Center, Scale float64
}
