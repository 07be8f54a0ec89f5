package train

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
)

const (
	defaultHidden = 128
	defaultGamma  = 0.1
)

func defaultJob() jobKeys {
	return jobKeys{
		Replicas:  8,
		Batch:     128,
		Audit:     true,
		Data:      dataKeys{ValidationFraction: 0.2},
		Optimizer: optimizerKeys{Kind: "adamw", LR: 1e-3, Schedule: scheduleConstant},
	}
}

// suitedKeys are those whose defaults depend on the data.
var suitedKeys = []string{
	"replicas", "batch", "patience", "model.hidden", "model.dropout", "data.shift",
	"optimizer.lr", "optimizer.weight_decay", "optimizer.schedule", "optimizer.warmup", "optimizer.clip_norm",
}

// A recipe is how to train when the job states no length. bench/quality measures them.
type recipe struct {
	batch                    int
	hidden                   []int
	dropout, lr, weightDecay float64
	// The length is about steps, in whole epochs within bounds.
	steps, leastEpochs, mostEpochs int64
	stopEarly                      bool
	shift                          int
}

// fewRows is the count below which a classifier soon knows its rows by heart, and needs holding back.
const fewRows = 3000

func recipeFor(keys models.Keys, rows int, b model.Blueprint) recipe {
	kind := keys.Kind
	// About 32 steps to an epoch, until a step is large enough to share out well.
	batch := min(max(1<<bits.Len(uint(rows/64)), 32), 512)
	switch {
	case keys.IsConvolutional():
		return imageRecipe(kind, rows, b.Image)
	case kind == models.Text && b.Features == 0:
		// Words are learnt in few passes, and further ones learn the rows by heart.
		return recipe{batch: batch, lr: 0.08, steps: 400, leastEpochs: 2, mostEpochs: 30}
	case kind == models.Text:
		return recipe{batch: batch, hidden: []int{defaultHidden}, dropout: 0.1, lr: 3e-3, steps: 2000, leastEpochs: 5, mostEpochs: 100, stopEarly: true}
	case kind == models.Linear:
		return recipe{batch: batch, lr: 0.02, steps: 3000, leastEpochs: 10, mostEpochs: 300, stopEarly: true}
	}
	r := recipe{
		batch: batch, hidden: []int{defaultHidden, defaultHidden}, dropout: 0.1, lr: 3e-3, weightDecay: 0.05,
		steps: 4000, leastEpochs: 20, mostEpochs: 200, stopEarly: true,
	}
	if len(b.Targets) == 1 && b.Outputs > 1 && rows < fewRows {
		r.dropout, r.weightDecay = 0.3, 0.3
	}
	return r
}

// defaultEmbedding is narrow, as the width sets the cost of a step, unless there are many classes to tell apart.
func defaultEmbedding(outputs int) int {
	if outputs > 64 {
		return 64
	}
	return 16
}

// chooseDefaults settles the keys that the job left to the data, and says what it chose.
func (j *jobKeys) chooseDefaults(dataset *data.Dataset) (notes []string) {
	m, blueprint := &j.Model, forward.ProblemOf(dataset.Encoder, j.Seed).Blueprint
	if m.Kind == "" {
		if m.Kind = models.MLP; blueprint.Vocabulary > 0 {
			m.Kind = models.Text
		}
	}
	if j.Epochs == 0 && j.Steps == 0 {
		j.follow(recipeFor(*m, dataset.Train.Len(), blueprint), dataset)
		note := fmt.Sprintf("model: %s, for %d epochs in batches of %d, at a %s rate of %g", m.Kind, j.Epochs, j.Batch, j.Optimizer.Schedule, j.Optimizer.LR)
		if j.Patience > 0 {
			note += fmt.Sprintf("; stops after %d epochs without a lower validation loss, and keeps the best weights", j.Patience)
		}
		if j.Data.Shift > 0 {
			note += fmt.Sprintf("; shifts the images by up to %d pixels", j.Data.Shift)
		}
		if notes = append(notes, note); m.IsConvolutional() && !j.Data.Flip {
			notes = append(notes, "if a mirror image has the same class, as with most photos, data.flip = true will help")
		}
	}
	if m.CompleteImage(blueprint.Image); m.IsConvolutional() && m.Kind == models.ResNet {
		notes = append(notes, j.suitReplicasToBatchNorm(dataset.Train.Len())...)
	}
	if m.Kind == models.MLP && j.open("model.hidden", m.Hidden == nil) {
		m.Hidden = []int{defaultHidden}
	}
	if m.Kind == models.Text || m.Own == nil && len(blueprint.IDs) > 0 {
		m.Embedding = cmp.Or(m.Embedding, defaultEmbedding(blueprint.Outputs))
	}
	if j.Optimizer.Schedule == scheduleStep {
		j.Optimizer.Gamma = cmp.Or(j.Optimizer.Gamma, defaultGamma)
	}
	return notes
}

// open reports whether the job has left a key to the data.
func (j *jobKeys) open(key string, hasDefault bool) bool {
	return hasDefault && !slices.Contains(j.stated, key)
}

func (j *jobKeys) follow(r recipe, dataset *data.Dataset) {
	plain, m, o := defaultJob(), &j.Model, &j.Optimizer
	if j.open("batch", j.Batch == plain.Batch) {
		j.Batch = r.batch
	}
	if j.open("data.shift", j.Data.Shift == 0) {
		j.Data.Shift = r.shift
	}
	perEpoch := sample.StepsPerEpoch(dataset.Train.Len(), j.Batch)
	j.Epochs = min(max((r.steps+perEpoch-1)/perEpoch, r.leastEpochs), r.mostEpochs)
	if r.stopEarly && dataset.Validation.Len() > 0 && j.open("patience", j.Patience == 0) {
		// Generous, as the loss is noisy until the rate has fallen.
		j.Patience = max(int(j.Epochs/2), 5)
	}
	if m.Own == nil && j.open("model.hidden", m.Hidden == nil) {
		m.Hidden = r.hidden
	}
	if m.Own == nil && j.open("model.dropout", m.Dropout == 0) {
		m.Dropout = r.dropout
	}
	if j.open("optimizer.schedule", o.Schedule == scheduleConstant) {
		o.Schedule = scheduleCosine
	}
	if j.open("optimizer.lr", o.LR == plain.Optimizer.LR) {
		o.LR = r.lr
	}
	// SGD adds its decay to the gradient, where the same number would be far stronger.
	if o.Kind == "adamw" && j.open("optimizer.weight_decay", o.WeightDecay == 0) {
		o.WeightDecay = r.weightDecay
	}
}
