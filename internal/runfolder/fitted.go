package runfolder

// FittedInput is the name under which a program gets, among its inputs, the entry of its job's metadata that [FittedKey] names.
const FittedInput = "metadata: fitted"

// FittedKey returns the entry of a program's metadata that was fitted to the inputs when the run began, or "".
// A run keeps that entry for life and its workers follow it, as a later release might fit another.
func FittedKey(program string) string {
	if program == "train" {
		return "preprocessing"
	}
	return ""
}

// Fitted returns that entry of a job's metadata, or "".
func Fitted(program string, metadata map[string]string) string {
	if key := FittedKey(program); key != "" {
		return metadata[key]
	}
	return ""
}
