package train

import (
	"os"
	"reflect"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
)

// finishText settles the keys of a language task that depend on others. Its paths are resolved.
func (j *jobKeys) finishText(r *jobfile.Reader, kinds models.Kinds) error {
	d, m := &j.Data, &j.Model
	init, err := os.Stat(m.Init)
	implied := m.IsTransformer() || d.Tokenizer != "" || err == nil && init.IsDir()
	if d.Task == "" && d.Target == "" && len(d.Targets) == 0 && d.TrainLabels == "" {
		if m.Init != "" && err != nil { // It may have been meant to tell the task.
			return jobkey.Bad(inputInit, "cannot be read: %v", jobkey.Printable(err.Error()))
		}
		if implied {
			d.Task = data.Language
		}
	}
	if d.Task != data.Language {
		return nil
	}
	if d.Train == digitsPath {
		return jobkey.Bad("data.task", `is "language", which needs a text: give --data FILE, or set data.train`)
	}
	if info, err := os.Stat(d.Tokenizer); err == nil && info.IsDir() {
		return jobkey.Bad(inputTokenizer, "is a folder: name the tokenizer.json in it")
	}
	if !r.Given("data.validation_fraction") {
		d.ValidationFraction = defaultTextValidation
	}
	if m.Kind == "" {
		if _, hidden := kinds.Find(models.Transformer); hidden {
			return jobkey.Bad("model.kind", `is missing, and this program's own "transformer" hides the default: name the kind`)
		}
		m.Kind = models.Transformer
	}
	for name, place := range jobfile.Places(&m.TransformerKeys) {
		switch key, value := "model."+name, reflect.ValueOf(place).Elem(); {
		case !m.IsTransformer() && r.Outranks("model.kind", key):
			value.SetZero()
		case m.IsTransformer() && key != "model.lora" && r.Given(key) && value.IsZero():
			return jobkey.Bad(key, "must be above 0")
		}
	}
	if m.Own == nil && r.Given("model.context") && m.Context == 0 {
		return jobkey.Bad("model.context", "must be above 0")
	}
	return nil
}

// checkTask refuses the keys of texts on other data, and the keys of other data on a text.
func (s settings) checkTask() error {
	d, text := s.Data, s.Data.Task == data.Language
	for _, key := range []struct {
		name         string
		set, forText bool
	}{
		{inputTokenizer, d.Tokenizer != "", true},
		{"model.context", s.Model.Context != 0, true},
		{"validate_every", s.ValidateEvery != 0, true},
		{"data.target", d.Target != "", false},
		{"data.targets", len(d.Targets) > 0, false},
		{inputTrainLabels, d.TrainLabels != "", false},
		{inputValidationLabels, d.ValidationLabels != "", false},
		{"data.columns", len(d.Columns) > 0, false},
		{"data.missing", len(d.Missing) > 0, false},
		{"data.decimal", d.Decimal != "", false},
		{"data.encoding", d.Encoding != "", false},
		{"data.date_order", d.DateOrder != "", false},
		{"data.text_buckets", d.TextBuckets != 0, false},
		{"loss.balance", s.Loss.Balance, false},
		{"loss.class_weights", len(s.Loss.ClassWeights) > 0, false},
	} {
		switch {
		case key.set && key.forText && !text:
			return jobkey.Bad(key.name, `is for data.task = "language"`)
		case key.set && !key.forText && text:
			return jobkey.Bad(key.name, `is for tables or arrays, and not for data.task = "language"`)
		}
	}
	if s.Model.IsTransformer() && !text {
		return jobkey.Bad("model.kind", `is "transformer", which learns a text and has no target: it needs data.task = "language"`)
	}
	return nil
}
