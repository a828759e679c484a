package standard

import (
	"cmp"
	"math/big"
	"math/bits"
	"slices"
)

// A fraction is exact, not negative, and cheap to sort; a trace has one for every token.
// The schema's bounds on times (2^38) and counts (2^24) keep both terms inside an int64.
type fraction struct{ num, den int64 }

func whole[T int | int64](n T) fraction { return fraction{int64(n), 1} }

func seconds(micros int64) fraction { return fraction{micros, 1e6} }

func (f fraction) rat() *big.Rat { return big.NewRat(f.num, f.den) }

func compareFractions(a, b fraction) int {
	aHigh, aLow := bits.Mul64(uint64(a.num), uint64(b.den))
	bHigh, bLow := bits.Mul64(uint64(b.num), uint64(a.den))
	return cmp.Or(cmp.Compare(aHigh, bHigh), cmp.Compare(aLow, bLow))
}

// In what follows a nil *big.Rat is an unknown figure, and whatever rests on it is unknown too.

// quantile sorts values and interpolates linearly between the two nearest.
func quantile(values []fraction, percent int) *big.Rat {
	slices.SortFunc(values, compareFractions)
	return interpolate(len(values), percent, func(i int) *big.Rat { return values[i].rat() })
}

// quantileOf is [quantile] for figures, leaving out the unknown ones.
func quantileOf(values []*big.Rat, percent int) *big.Rat {
	known := slices.DeleteFunc(slices.Clone(values), func(v *big.Rat) bool { return v == nil })
	slices.SortFunc(known, (*big.Rat).Cmp)
	return interpolate(len(known), percent, func(i int) *big.Rat { return known[i] })
}

func median(values []*big.Rat) *big.Rat  { return quantileOf(values, 50) }
func lowest(values []*big.Rat) *big.Rat  { return quantileOf(values, 0) }
func highest(values []*big.Rat) *big.Rat { return quantileOf(values, 100) }

func interpolate(count, percent int, at func(int) *big.Rat) *big.Rat {
	if count == 0 {
		return nil
	}
	position := (count - 1) * percent
	i := position / 100
	if position%100 == 0 {
		return at(i)
	}
	return between(at(i), at(i+1), big.NewRat(int64(position%100), 100))
}

// between is the point a share of the way from a to b.
func between(a, b, share *big.Rat) *big.Rat {
	step := new(big.Rat).Sub(b, a)
	return step.Add(a, step.Mul(step, share))
}

// ratio is a / b, unknown unless b is positive.
func ratio(a, b *big.Rat) *big.Rat {
	if a == nil || b == nil || b.Sign() <= 0 {
		return nil
	}
	return new(big.Rat).Quo(a, b)
}

func count[T int | int64](n T) *big.Rat { return whole(n).rat() }

func plus(a, b *big.Rat) *big.Rat { return new(big.Rat).Add(a, b) }

func minus(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }

func product(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }

func share(part, whole int) *big.Rat { return ratio(count(part), count(whole)) }

func positive(r *big.Rat) *big.Rat {
	if r == nil || r.Sign() <= 0 {
		return nil
	}
	return r
}

// round is the one place where a figure loses precision.
func round(r *big.Rat) *float64 {
	if r == nil {
		return nil
	}
	f, _ := r.Float64()
	return &f
}
