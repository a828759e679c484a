package standard

import "math/big"

// studentT is the 97.5% point of Student's t in billionths, by degrees of freedom from 1.
// A plan has too few samples to need more.
var studentT = [...]int64{
	12706204736, 4302652730, 3182446305, 2776445105, 2570581836, 2446911851, 2364624252, 2306004135, 2262157163, 2228138852,
	2200985160, 2178812830, 2160368656, 2144786688, 2131449546, 2119905299, 2109815578, 2100922040, 2093024054, 2085963447,
	2079613845, 2073873068, 2068657610, 2063898562, 2059538553, 2055529439, 2051830516, 2048407142, 2045229642, 2042272456,
	2039513446, 2036933343, 2034515297, 2032244509, 2030107928, 2028094001, 2026192463, 2024394164, 2022690920, 2021075390,
	2019540970, 2018081703, 2016692199, 2015367574, 2014103389, 2012895599, 2011740514, 2010634758, 2009575237, 2008559112,
	2007583770, 2006646805, 2005745995, 2004879288, 2004044783, 2003240719, 2002465459, 2001717484, 2000995378, 2000297822,
	1999623585, 1998971517, 1998340543, 1997729654, 1997137908, 1996564419, 1996008354, 1995468931, 1994945415, 1994437112,
	1993943368, 1993463567, 1992997126, 1992543495, 1992102154, 1991672610, 1991254395, 1990847069, 1990450210, 1990063421,
	1989686323, 1989318557, 1988959780, 1988609667, 1988267907, 1987934206, 1987608282, 1987289865, 1986978700, 1986674541,
	1986377154, 1986086317, 1985801814, 1985523442, 1985251004, 1984984312, 1984723186, 1984467455, 1984216952,
}

// keptDecimals is where a square root or a term of a mean is cut, far below what a double holds of any figure.
const keptDecimals = 30

var keptScale = new(big.Int).Exp(big.NewInt(10), big.NewInt(keptDecimals), nil)

// cut gives values one denominator. An exact sum of thousands of rates would have one of a million digits.
func cut(r *big.Rat) *big.Rat {
	n := new(big.Int).Mul(r.Num(), keptScale)
	return new(big.Rat).SetFrac(n.Quo(n, r.Denom()), keptScale)
}

func sum(values []*big.Rat) *big.Rat {
	total := new(big.Rat)
	for _, v := range values {
		total.Add(total, cut(v))
	}
	return total
}

func mean(values []*big.Rat) *big.Rat { return ratio(sum(values), count(len(values))) }

// variance is that of a sample, and unknown for a single value.
func variance(values []*big.Rat) *big.Rat {
	if len(values) < 2 {
		return nil
	}
	squares, centre := new(big.Rat), mean(values)
	for _, v := range values {
		off := minus(cut(v), centre)
		squares.Add(squares, product(off, off))
	}
	return ratio(squares, count(len(values)-1))
}

func squareRoot(r *big.Rat) *big.Rat {
	if r == nil {
		return nil
	}
	n := new(big.Int).Mul(keptScale, keptScale)
	n.Quo(n.Mul(n, r.Num()), r.Denom())
	return new(big.Rat).SetFrac(n.Sqrt(n), keptScale)
}

// margin is half the width of a 95% interval, given an estimate's variance.
func margin(variance *big.Rat, degrees int) *big.Rat {
	return product(big.NewRat(studentT[degrees-1], 1e9), squareRoot(variance))
}

// interval is the 95% interval of the mean of all values, where only the groups are independent of each other.
// For groups of one size it is Student's interval of their means. No figure is negative, so neither is low.
func interval(groups [][]*big.Rat) (low, high *big.Rat) {
	if len(groups) < 2 {
		return nil, nil
	}
	total, n := new(big.Rat), 0
	for _, group := range groups {
		total, n = plus(total, sum(group)), n+len(group)
	}
	centre, squares := ratio(total, count(n)), new(big.Rat)
	for _, group := range groups {
		off := minus(sum(group), product(count(len(group)), centre))
		squares.Add(squares, product(off, off))
	}
	k := int64(len(groups))
	half := margin(product(squares, big.NewRat(k, (k-1)*int64(n)*int64(n))), len(groups)-1)
	return highest([]*big.Rat{minus(centre, half), new(big.Rat)}), plus(centre, half)
}
