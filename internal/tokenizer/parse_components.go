package tokenizer

import (
	"fmt"
	"slices"
)

const (
	// maxPreTokenizers bounds the stages, each of which has a buffer. Real files have one or two.
	maxPreTokenizers = 16
	// maxPrefix bounds the tokens before a prompt. Real files have one or none.
	maxPrefix = 1024
)

// A component is a normaliser, pre-tokeniser, post-processor or decoder. Its type decides which fields it has.
type component struct {
	Type string `json:"type"`

	// Sequence
	Normalizers   []*component `json:"normalizers"`
	PreTokenizers []*component `json:"pretokenizers"`
	Processors    []*component `json:"processors"`
	Decoders      []*component `json:"decoders"`

	// ByteLevel
	AddPrefixSpace bool  `json:"add_prefix_space"`
	UseRegex       *bool `json:"use_regex"`

	// Digits
	IndividualDigits bool `json:"individual_digits"`

	// Split
	Pattern  struct{ Regex, String string } `json:"pattern"`
	Behavior string                         `json:"behavior"`
	Invert   bool                           `json:"invert"`

	// TemplateProcessing
	Single        []struct{ SpecialToken *struct{ ID string } } `json:"single"`
	SpecialTokens map[string]struct{ IDs []int32 }              `json:"special_tokens"`
}

// flatten returns the components that do the work, in order.
func (c *component) flatten() (flat []*component) {
	if c == nil {
		return nil
	}
	if c.Type != "Sequence" {
		return []*component{c}
	}
	for _, part := range slices.Concat(c.Normalizers, c.PreTokenizers, c.Processors, c.Decoders) {
		flat = append(flat, part.flatten()...)
	}
	return flat
}

func (t *Tokenizer) readPreTokenizers(components []*component) error {
	if len(components) > maxPreTokenizers {
		return fmt.Errorf("pre_tokenizer has %d parts, over the limit of %d", len(components), maxPreTokenizers)
	}
	add := func(build func(next stage) stage) { t.preTokenizers = append(t.preTokenizers, build) }
	byteLevel := false
	for _, c := range components {
		switch {
		case byteLevel:
			return unsupported("pre_tokenizer %.40q after ByteLevel", c.Type)
		case c.Type == "Digits":
			add(func(next stage) stage { return splitDigits(c.IndividualDigits, next) })
		case c.Type == "Split":
			word, err := c.splitPattern()
			if err != nil {
				return err
			}
			add(func(next stage) stage { return splitWords(word, next) })
		case c.Type == "ByteLevel":
			byteLevel = true
			if t.prefixSpace = c.AddPrefixSpace; t.prefixSpace {
				add(addPrefixSpace)
			}
			word := gpt2Word
			if c.UseRegex != nil && !*c.UseRegex {
				word = wholeText
			}
			add(func(next stage) stage { return splitWords(word, next) })
		default:
			return unsupported("pre_tokenizer %.40q", c.Type)
		}
	}
	if !byteLevel {
		return unsupported("BPE without the pre_tokenizer ByteLevel")
	}
	return nil
}

func (c *component) splitPattern() (pattern, error) {
	word, known := patterns[c.Pattern.Regex]
	if !known {
		return nil, unsupported("pre_tokenizer Split with the pattern %.200q", c.Pattern.Regex+c.Pattern.String)
	}
	// The patterns match every character, so keeping only the matches is the same as isolating them.
	if c.Behavior != "Isolated" && (c.Behavior != "Removed" || !c.Invert) {
		return nil, unsupported("pre_tokenizer Split with behavior %.40q and invert %t", c.Behavior, c.Invert)
	}
	return word, nil
}

// readPrefix finds the special tokens that come before a single text.
func (t *Tokenizer) readPrefix(processors []*component) error {
	templates := 0
	for _, c := range processors {
		if c.Type == "ByteLevel" { // changes only offsets
			continue
		}
		if c.Type != "TemplateProcessing" {
			return unsupported("post_processor %.40q", c.Type)
		}
		if templates++; templates > 1 {
			return unsupported("a second post_processor TemplateProcessing")
		}
		for _, piece := range c.Single {
			if piece.SpecialToken == nil {
				break
			}
			ids := c.SpecialTokens[piece.SpecialToken.ID].IDs
			if len(ids) == 0 || slices.ContainsFunc(ids, func(id int32) bool { return t.Decode(id) == nil }) {
				return fmt.Errorf("post_processor adds the token %.40q, which is not in the vocabulary", piece.SpecialToken.ID)
			}
			if t.prefix = append(t.prefix, ids...); len(t.prefix) > maxPrefix {
				return fmt.Errorf("post_processor puts more than %d tokens before a text", maxPrefix)
			}
		}
	}
	t.prefix = slices.Clip(t.prefix)
	return nil
}
