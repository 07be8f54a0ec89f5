package transformer

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor/portable"
)

// A Sampler chooses tokens by their logits. One Source gives one choice on every CPU.
type Sampler struct {
	// Temperature divides the logits. At 0 the likeliest token is chosen, and Source may be nil.
	Temperature float64
	// TopK leaves only so many of the likeliest tokens to choose from, unless it is 0. Of equal ones, the first stay.
	TopK   int
	Source rand.Source

	tokens  []int32
	chances []float32
}

// Pick returns a token. There is at least one logit.
func (s *Sampler) Pick(logits []float32) int32 {
	s.keepLikeliest(logits, 1)
	best := s.tokens[0]
	if s.Temperature == 0 {
		return best
	}
	s.keepLikeliest(logits, cmp.Or(s.TopK, len(logits)))
	s.chances = s.chances[:0]
	for _, token := range s.tokens {
		s.chances = append(s.chances, float32((float64(logits[token])-float64(logits[best]))/s.Temperature))
	}
	vector.Softmax(s.chances, s.chances, nil, len(s.chances))
	rest := portable.Uniform(s.Source)
	for i, chance := range s.chances {
		if rest -= float64(chance); rest < 0 {
			return s.tokens[i]
		}
	}
	return best // The chances are rounded, so they may add up to a little less than 1.
}

// keepLikeliest sets s.tokens to the k likeliest. It sorts only the few that beat the k-th so far.
func (s *Sampler) keepLikeliest(logits []float32, k int) {
	cut := func() {
		slices.SortFunc(s.tokens, func(a, b int32) int { return cmp.Or(cmp.Compare(logits[b], logits[a]), cmp.Compare(a, b)) })
		s.tokens = s.tokens[:k]
	}
	s.tokens = s.tokens[:0]
	for token, logit := range logits {
		if token/2 >= k && !(logit > logits[s.tokens[k-1]]) {
			continue
		}
		if s.tokens = append(s.tokens, int32(token)); len(s.tokens)/2 == k {
			cut()
		}
	}
	if len(s.tokens) > k {
		cut()
	}
}
