package train

import (
	"os"
	"reflect"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/internal/runfolder"
)

// finishText settles the keys of a language task that depend on others. Its paths are resolved.
func (j *jobKeys) finishText(r *jobfile.Reader, kinds models.Kinds) error {
	d, m := &j.Data, &j.Model
	init, err := os.Stat(m.Init)
	implied := m.IsTransformer() || d.Tokenizer != "" || err == nil && init.IsDir() && !runfolder.Is(m.Init)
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
	if d.isDigits() {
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
