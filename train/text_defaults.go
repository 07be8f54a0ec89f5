package train

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
)

const (
	defaultTextValidation = 0.1
	// batchTokens makes a step short, and replicaTokens keeps a replica's products efficient.
	batchTokens   = 1024
	replicaTokens = 192
)

// A textRecipe is how to train on a text. But for lr, it serves only a job that states no length.
type textRecipe struct {
	// lr suits a constant schedule, and peakLR a cosine after a warm-up.
	lr, peakLR, weightDecay float64
	// The length is steps, unless that is more than so many epochs.
	steps, epochs, leastSteps int64
	// patience is for a text so short that leastSteps are more than those epochs. On a longer
	// one it could keep an early model, only because the text's end is unlike the rest.
	patience int
}

func (x textSource) recipe(k models.Keys) textRecipe {
	switch {
	case x.origin.HasWeights() && k.LoRA > 0:
		return textRecipe{lr: 5e-4, peakLR: 5e-4, steps: 500, epochs: 2, leastSteps: 20}
	case x.origin.HasWeights():
		return textRecipe{lr: 1e-4, peakLR: 1e-4, steps: 500, epochs: 2, leastSteps: 20}
	}
	// With bytes the default model takes about two minutes on two cores. Its blocks cost as much as so many tokens of a vocabulary.
	const stepsOnBytes, blocksInTokens = 2500, 6300
	steps := max(stepsOnBytes*(blocksInTokens+256)/int64(blocksInTokens+x.origin.Tokenizer.Size()), 400)
	return textRecipe{lr: 1e-3, peakLR: 2e-3, weightDecay: 0.1, steps: min(steps, stepsOnBytes), epochs: 20, leastSteps: 200, patience: 10}
}

func (x textSource) chooseDefaults(j *jobKeys) (notes []string, err error) {
	m, plain := &j.Model, defaultJob()
	if err := x.origin.Complete(m, x.train.Len()-1); err != nil {
		return nil, err
	}
	if j.open("batch", j.Batch == plain.Batch) {
		j.Batch = max(batchTokens/max(m.Context, 1), 1)
	}
	if err := j.settings().check(); err != nil {
		return nil, err
	}
	if j.open("replicas", j.Replicas == plain.Replicas) {
		for j.Replicas > 1 && (j.Replicas > j.Batch || j.Batch*m.Context < j.Replicas*replicaTokens) {
			j.Replicas /= 2
		}
	}
	notes = []string{
		fmt.Sprintf("text: %s tokens to train on and %s to validate on, from a vocabulary of %s",
			humanize.Comma(x.train.Len()), humanize.Comma(x.validation.Len()), humanize.Comma(int64(x.origin.Tokenizer.Size()))),
		describeLanguageModel(*m),
	}
	if m.LoRA > 0 && !x.origin.HasWeights() {
		notes = append(notes, "warning: model.lora trains adapters alone, and without model.init the weights under them stay random")
	}
	r := x.recipe(*m)
	if j.Epochs == 0 && j.Steps == 0 {
		return append(notes, x.follow(r, j)), nil
	}
	if j.open("optimizer.lr", j.Optimizer.LR == plain.Optimizer.LR) {
		j.Optimizer.LR = r.lr
	}
	return notes, nil
}

func describeLanguageModel(k models.Keys) string {
	note := "model: " + k.Kind
	if k.IsTransformer() {
		note += fmt.Sprintf(" with layers %d, width %d and %s weights", k.Layers, k.Width, humanize.Comma(languagemodel.ConfigOf(k.TransformerKeys).Parameters()))
	}
	if k.LoRA > 0 {
		note += fmt.Sprintf(", under adapters of rank %d", k.LoRA)
	}
	return note + fmt.Sprintf(", on windows of %d tokens", k.Context)
}

// follow gives a job its length, and what goes with that.
func (x textSource) follow(r textRecipe, j *jobKeys) (note string) {
	o := &j.Optimizer
	safeSteps := r.epochs * x.stepsPerEpoch(j.settings())
	j.Steps = max(min(r.steps, safeSteps), r.leastSteps)
	if j.open("optimizer.schedule", o.Schedule == scheduleConstant) {
		o.Schedule = scheduleCosine
	}
	if j.open("optimizer.lr", o.LR == defaultJob().Optimizer.LR) {
		o.LR = r.peakLR
	}
	if j.open("optimizer.warmup", o.Warmup == 0) {
		o.Warmup = int(min(j.Steps/10, 100))
	}
	if j.open("optimizer.clip_norm", o.ClipNorm == 0) {
		o.ClipNorm = 1
	}
	if o.Kind == "adamw" && j.open("optimizer.weight_decay", o.WeightDecay == 0) {
		o.WeightDecay = r.weightDecay
	}
	if j.Steps > safeSteps && x.validation.Len() > 1 && j.open("patience", j.Patience == 0) {
		j.Patience = r.patience
	}
	note = fmt.Sprintf("training: %d steps in batches of %d, at a %s rate of %g", j.Steps, j.Batch, o.Schedule, o.LR)
	if j.Patience > 0 {
		note += fmt.Sprintf("; stops after %d validations without a lower loss, and keeps the best weights", j.Patience)
	}
	return note
}
