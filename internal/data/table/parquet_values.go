package table

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A converter makes a cell of a value that is not null: the one that the same table would have as CSV.
// It sets the text, the number or both, which begin as a missing value. Plain numbers need none.
type converter func(value *parquet.Value, text *string, number *float64)

// leafElements has what the file says of each column, as the library's types leave float16 out.
func leafElements(metadata *spec.FileMetaData) (leaves []*spec.SchemaElement) {
	for i := range metadata.Schema {
		if element := &metadata.Schema[i]; element.Type.Valid && i > 0 {
			leaves = append(leaves, element)
		}
	}
	return leaves
}

func converterOf(t parquet.Type, element *spec.SchemaElement) converter {
	logical := element.LogicalType.Value
	if named := t.LogicalType(); named != nil { // which old files give in another way
		logical = named.Value
	}
	switch logical := logical.(type) {
	case *spec.NullType:
		return func(*parquet.Value, *string, *float64) {}
	case *spec.DateType:
		return asText(func(v *parquet.Value) string {
			return time.Unix(int64(v.Int32())*cell.Day, 0).UTC().Format(time.DateOnly)
		})
	case *spec.TimestampType:
		return asText(func(v *parquet.Value) string { return timeOf(v, logical.Unit).Format(timestampLayout) })
	case *spec.TimeType:
		return asText(func(v *parquet.Value) string { return timeOf(v, logical.Unit).Format(clockLayout) })
	case *spec.DecimalType:
		return decimalConverter(int(logical.Scale))
	case *spec.UUIDType:
		return asText(func(v *parquet.Value) string {
			b := v.ByteArray()
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		})
	case *spec.Float16Type:
		return func(v *parquet.Value, text *string, number *float64) {
			setFloat(float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()), text, number)
		}
	case *spec.IntType:
		if !logical.IsSigned {
			return convertUnsigned
		}
	}
	return physicalConverters[t.Kind()]
}

const (
	clockLayout     = "15:04:05.999999999"
	timestampLayout = time.DateOnly + " " + clockLayout
)

var physicalConverters = map[parquet.Kind]converter{
	parquet.Boolean: asText(func(v *parquet.Value) string { return strconv.FormatBool(v.Boolean()) }),
	// Spark and Impala write a timestamp as its nanoseconds within a Julian day.
	parquet.Int96: asText(func(v *parquet.Value) string {
		const julian1970 = 2440588
		parts := v.Int96()
		return time.Unix((int64(parts[2])-julian1970)*cell.Day, int64(parts[1])<<32|int64(parts[0])).UTC().Format(timestampLayout)
	}),
	parquet.ByteArray:         asText(bytesAsText),
	parquet.FixedLenByteArray: asText(bytesAsText),
}

func asText(spell func(*parquet.Value) string) converter {
	return func(v *parquet.Value, text *string, _ *float64) { *text = spell(v) }
}

func bytesAsText(v *parquet.Value) string {
	if bytes := v.ByteArray(); !utf8.Valid(bytes) {
		return hex.EncodeToString(bytes)
	}
	return trim(string(v.ByteArray()))
}

// setFloat leaves a value that no model can take as text, whose error then names it.
func setFloat(value float64, text *string, number *float64) {
	switch {
	case value == 0:
		*number = 0 // as the text "-0" reads
	case cell.Usable(value):
		*number = value
	case !math.IsNaN(value):
		*text = strconv.FormatFloat(value, 'g', -1, 64)
	}
}

func setInteger(value int64, text *string, number *float64) {
	if *number = float64(value); math.Abs(*number) >= 1<<53 {
		*text = strconv.FormatInt(value, 10)
	}
}

func convertUnsigned(v *parquet.Value, text *string, number *float64) {
	value := v.Uint64()
	if v.Kind() == parquet.Int32 {
		value = uint64(v.Uint32())
	}
	if *number = float64(value); value >= 1<<53 {
		*text = strconv.FormatUint(value, 10)
	}
}

func integerOf(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func timeOf(v *parquet.Value, unit spec.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *spec.MilliSeconds:
		return time.UnixMilli(integerOf(v)).UTC()
	case *spec.MicroSeconds:
		return time.UnixMicro(integerOf(v)).UTC()
	}
	return time.Unix(0, integerOf(v)).UTC()
}

func decimalConverter(scale int) converter {
	const mostDigits = 1000 // The widest type has 76, and a damaged file must not take the memory.
	return func(v *parquet.Value, text *string, number *float64) {
		if scale < 0 || scale > mostDigits || v.Kind() >= parquet.ByteArray && len(v.ByteArray()) > mostDigits {
			panic("a decimal has too many digits")
		}
		digits, negative := strings.CutPrefix(unscaled(v), "-")
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		if *text = digits; scale > 0 {
			*text = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
		}
		if negative {
			*text = "-" + *text
		}
		if value, _ := cell.ParseDecimal(*text); cell.Usable(value) {
			*number = value
		}
	}
}

// unscaled returns a decimal's digits. As bytes they are big-endian, in two's complement.
func unscaled(v *parquet.Value) string {
	if v.Kind() < parquet.ByteArray {
		return strconv.FormatInt(integerOf(v), 10)
	}
	bytes := v.ByteArray()
	n := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return n.String()
}
