package summary

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
)

// combined runs write on every replica, and combines the records after encoding and shuffling them.
func combined(t *testing.T, replicas int, write func(s Scope, id int)) (map[string]Value, error) {
	r := quietRecorder(replicas)
	var all []Record
	for id := range replicas {
		write(r.Begin(1, id), id)
		records, err := r.End()
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			data, err := record.AppendBinary(nil)
			require.NoError(t, err)
			var back Record
			require.NoError(t, back.UnmarshalBinary(data))
			require.Equal(t, record, back)
			all = append(all, back)
		}
	}
	rand.New(rand.NewPCG(1, uint64(replicas))).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	points, err := Combine(all)
	values := map[string]Value{}
	for _, p := range points {
		values[p.Tag] = p.Value
	}
	return values, err
}

func TestASummaryChoosesItsReplicas(t *testing.T) {
	values, err := combined(t, 5, func(s Scope, id int) {
		s = s.In("my layer")
		assert.Equal(t, []bool{id != 0, id != 4, false}, []bool{s.Skip(), s.Skip(LastReplica()), s.Skip(Mean())})
		s.Scalar("first", float64(id))
		s.Scalar("last", float64(id), LastReplica())
		if id%2 == 1 {
			s.Scalar("sum", float64(id), Sum())
			s.Scalar("mean", float64(id), Mean())
			s.Scalar("mean", float64(10*id), Mean())
			s.Tensor("counts", vector(t, int8(124+id), int8(id/2)), Mean())
			s.Tensor("z", vector(t, complex(float32(id), 1)), Sum())
		}
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]Value{
		"my_layer/first": ScalarValue(0), "my_layer/last": ScalarValue(4), "my_layer/sum": ScalarValue(4),
		"my_layer/mean": ScalarValue(2), "my_layer/mean_1": ScalarValue(20),
		"my_layer/counts": must(TensorValue(vector(t, 126, 0.5))), "my_layer/z": must(TensorValue(vector(t, 4+2i))),
	}, values)
}

func TestSumsFollowTheReplicaTree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for replicas := 1; replicas <= 40; replicas++ {
		emitted := make([]float64, replicas) // 0 stands for nothing
		for id := range emitted {
			emitted[id] = random.NormFloat64() * float64(random.IntN(4))
		}
		var sum func(tree.Range) float64
		sum = func(node tree.Range) float64 {
			if node.Len() == 1 {
				return emitted[node.From]
			}
			left, right := node.Children()
			return sum(left) + sum(right)
		}
		values, err := combined(t, replicas, func(s Scope, id int) {
			if emitted[id] != 0 {
				s.Scalar("x", emitted[id], Sum())
			}
		})
		require.NoError(t, err)
		if len(values) > 0 {
			require.Equal(t, ScalarValue(sum(tree.Root(replicas))), values["x"], "%d replicas", replicas)
		}
	}
}

func TestMistakesNameTheSummary(t *testing.T) {
	for want, write := range map[string]func(s Scope, id int){
		"two summaries have the tag a":     func(s Scope, _ int) { s.Scalar("a", 1); s.Scalar("a", 1, Mean()) },
		"two summaries have the tag b":     func(s Scope, id int) { s.Scalar("b", 1, []Option{Sum(), Mean()}[id]) },
		"two summaries have the tag c":     func(s Scope, id int) { s.Scalar("c", 1, Sum(), Collections("xy"[id:])) },
		"two summaries have the tag d":     func(s Scope, _ int) { d := s.Claim("d", Sum()); d.Scalar(1); d.Scalar(2) },
		"two summaries have the tag f/f/x": func(s Scope, _ int) { s.Scalar("x", 1, Family("f")); s.Scalar("f/f/x", 1) },
		"summary x: replica 0 has 2 of this name and replica 1 has 1": func(s Scope, id int) {
			for range 2 - id {
				s.Scalar("x", 1, Mean())
			}
		},
		"x: replica 0 has float64 [2], but replica 1 has float64 [1]": func(s Scope, id int) {
			s.Tensor("x", vector(t, make([]float64, 2-id)...), Sum())
		},
		"x/y: asks for the mean, inside a slot":          func(s Scope, _ int) { s.Claim("x").Scope().Scalar("y", 1, Mean()) },
		"x: cannot take the sum of text":                 func(s Scope, _ int) { s.Text("x", "", Sum()) },
		"x: histograms have no mean":                     func(s Scope, _ int) { s.Histogram("x", tensor.Scalar(1.0), Mean()) },
		"x: a histogram is of real numbers, not complex": func(s Scope, _ int) { s.Histogram("x", tensor.Scalar(1i)) },
		"x: the tensor is the zero Tensor":               func(s Scope, _ int) { s.Histogram("x", tensor.Tensor{}) },
		"x: the text has 1048577 bytes, over the limit":  func(s Scope, _ int) { s.Text("x", string(make([]byte, MaxTextLength+1))) },
		"x: shape [65537] has 65537 elements, over":      func(s Scope, _ int) { s.Tensor("x", vector(t, make([]int8, MaxTensorLen+1)...)) },
		`x: collection "a b" is not named like a tag`:    func(s Scope, _ int) { s.Scalar("x", 1, Collections("a b")) },
	} {
		_, err := combined(t, 2, write)
		assert.ErrorContains(t, err, want)
	}
}
