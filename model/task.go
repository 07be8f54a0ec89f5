package model

import "github.com/lockstep/lockstep/nn"

// A Task says how a network's outputs are trained, measured and turned into predictions. Every part is optional.
//
// With data.target, or one label for each row of an array, the parts that are left out are those
// of the built-in classification or regression. Under a language task, the built-in Loss is the
// cross-entropy of the next token, and Predict must give its logits. Other data needs a Loss.
type Task struct {
	// Loss returns the sum of the rows' losses, which has one element, and what to divide that by:
	// usually p.Rows. Training adds up each over the whole batch before it divides, and makes no
	// update where the count is 0. The count must not depend on the weights.
	Loss func(p Pass, outputs nn.Value) (sum nn.Value, count float64)

	// Metrics are what validation and eval report besides the loss. A task that keeps the
	// built-in predictions keeps their metrics too: accuracy and auc, or rmse.
	Metrics []Metric

	// Columns describe a row's prediction. If they are nil, each number gets a column:
	// output_0, output_1 and so on. With data.target and no Predict, the predictions are the built-in ones instead.
	Columns []Column
	// Predict returns [rows, len(Columns)], or [rows] for one column. If it is nil, the outputs are the predictions.
	Predict func(p Pass, outputs nn.Value) nn.Value
}

// A Metric is a figure over many rows. Each part of the rows is measured by itself, the tallies are added up
// in a fixed order, and only the total is finished. So a ratio, a root or a rank is that of all the rows.
type Metric struct {
	// Name has letters, digits, "_", "-", "." and "/". Validation writes the summary "validation/" + Name.
	Name string
	// Measure tallies the rows of a pass.
	Measure func(p Pass, outputs nn.Value) Tally
	// Finish returns the figure, which must be finite, or false if these rows do not define it.
	// If Finish is nil, the figure is Sum divided by Count, unless that is 0.
	Finish func(total Tally) (value float64, defined bool)
}

// A Tally is a [Metric]'s partial result for some rows. Its numbers must be finite.
type Tally struct {
	// Sum and Count are added up.
	Sum, Count float64
	// Sums holds any further sums, such as one for each class. Every pass must give the same number of them.
	Sums []float64
	// Values are joined in the order of the rows, for a figure that no sum gives, such as a median.
	// Finish may reorder them.
	Values []float32
}
