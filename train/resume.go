package train

import (
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

func init() { rowmodel.ReadJob = readJob }

func readJob(text rowmodel.JobText, kinds models.Kinds) (job store.Job, notes []string, err error) {
	var keys jobKeys
	if text.IsSource {
		keys, err = parseKeys("", text.Source, text.Sets, kinds)
	} else {
		keys, err = readKeys(text.Path, text.Sets, kinds)
	}
	if err != nil {
		return store.Job{}, nil, err
	}
	return keys.prepare(kinds, text.Run)
}

// storedPreprocessing returns what the run decided about its data, if the job has the same files.
// Any other difference between the two is left for the run's folder to refuse.
func (in *inputs) storedPreprocessing() string {
	fingerprints := func(inputs []store.Input) map[string]string {
		byName := map[string]string{}
		for _, input := range inputs {
			byName[input.Name] = input.SHA256
		}
		return byName
	}
	if !maps.Equal(fingerprints(in.run.Inputs), fingerprints(in.listed)) {
		return ""
	}
	return runfolder.Fitted(in.run.Program, in.run.Metadata)
}

// exportedInit returns the file that the run made of its model.init, if that is the job's too.
// The run that it names may have been trained further since, or removed.
func (in *inputs) exportedInit(init string) (path string, found bool) {
	var stored struct{ Model struct{ Init string } }
	if toml.Unmarshal([]byte(in.run.Source), &stored) != nil || stored.Model.Init != init {
		return "", false
	}
	at := slices.IndexFunc(in.run.Inputs, func(input store.Input) bool { return input.Name == inputInit })
	if at < 0 || in.run.Inputs[at].Path == init || isFile(init) && !rowmodel.NeedsExport(init) {
		return "", false
	}
	input := in.run.Inputs[at]
	return input.Path, input.IsAt(input.Path)
}
