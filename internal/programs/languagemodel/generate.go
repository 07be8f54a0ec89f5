package languagemodel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensor/portable"
)

// generationStream keeps these random numbers apart from all others of the same seed.
const generationStream = 0x67656e6572617465 // "generate"

// Sampling says how a text is generated. Package language explains the fields.
type Sampling struct {
	Tokens      int
	Temperature float64
	TopK        int
	Seed        uint64
}

// Check returns the first value that is out of range.
func (s Sampling) Check() error {
	switch {
	case s.Tokens < 0:
		return fmt.Errorf("the number of tokens must be at least 0, not %d", s.Tokens)
	case !(s.Temperature >= 0 && s.Temperature <= math.MaxFloat32):
		return fmt.Errorf("the temperature must be at least 0 and finite, not %v", s.Temperature)
	case s.TopK < 0:
		return fmt.Errorf("top-k must be at least 0, not %d", s.TopK)
	}
	return nil
}

// Prompt returns the tokens that begin a text. Without any, the text begins as one does after the end of another.
func (m *Model) Prompt(text string) ([]int32, error) {
	tokens, err := m.Tokenizer.Encode([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the prompt: %w", err)
	}
	if tokens = slices.Concat(m.Tokenizer.Prefix(), tokens); len(tokens) == 0 {
		return m.Encoder().Separator, nil
	}
	return tokens, nil
}

// Reach returns how many of a text's last tokens the model can read.
func (m *Model) Reach() int { return cmp.Or(m.Keys.Positions, m.Keys.Context) }

// Generate writes what follows a prompt to w as it comes, in whole UTF-8 characters.
func (m *Model) Generate(ctx context.Context, w io.Writer, prompt []int32, s Sampling) error {
	if err := s.Check(); err != nil {
		return err
	}
	return m.withEngine(func(engine *tensor.Engine) error {
		text := transform.NewWriter(w, unicode.UTF8.NewDecoder())
		return cmp.Or(m.generate(ctx, engine, text, prompt, s), text.Close())
	})
}

// generate writes the bytes of each token.
func (m *Model) generate(ctx context.Context, engine *tensor.Engine, w io.Writer, prompt []int32, s Sampling) error {
	sampler := transformer.Sampler{Temperature: s.Temperature, TopK: s.TopK, Source: portable.NewSource(generationStream, s.Seed)}
	decoder, unread := m.newDecoder(engine), prompt
	for range s.Tokens {
		var logits []float32
		err := models.Guard(func() (err error) {
			logits, err = decoder.Feed(unread)
			return err
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if forward.IndexNotFinite(logits) >= 0 {
			return errors.New("the model gives a logit that is not finite")
		}
		token := sampler.Pick(logits)
		if slices.Contains(m.EndOfText, token) {
			return nil
		}
		if _, err := w.Write(m.Tokenizer.Decode(token)); err != nil {
			return err
		}
		unread = []int32{token}
	}
	return nil
}

// Sample returns a prompt and its continuation as UTF-8. It is for training, whose weights change from call to call.
func (m *Model) Sample(engine *tensor.Engine, prompt []int32, s Sampling) (string, error) {
	var text bytes.Buffer
	for _, token := range prompt {
		text.Write(m.Tokenizer.Decode(token))
	}
	err := m.generate(context.Background(), engine, &text, prompt, s)
	return strings.ToValidUTF8(text.String(), "\uFFFD"), err
}
