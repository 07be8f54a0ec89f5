package cell

import "strings"

// A clock is the parts of a time of day, such as 9:05:30.5 pm GMT+01:00. Any but the first two may be empty.
type clock struct {
	hour, minute, second, half     string
	zoneSign, zoneHour, zoneMinute string
}

// cutClock takes the time of day from the end of a cell, as seconds in UTC.
func cutClock(cell string) (rest string, seconds float64, ok bool) {
	rest, c, found := findClock(cell)
	if !found {
		return "", 0, false
	}
	hour, minute := whole(c.hour), whole(c.minute)
	seconds, _ = ParseDecimal(strings.Replace(c.second, ",", ".", 1))
	ok = hour <= 24 && minute < 60 && seconds < 61
	if c.half != "" {
		if hour %= 12; c.half == "pm" {
			hour += 12
		}
	}
	zone := whole(c.zoneHour)*60 + whole(c.zoneMinute)
	if c.zoneSign == "-" {
		zone = -zone
	}
	return rest, seconds + float64((hour*60+minute-zone)*60), ok
}

// findClock takes the longest clock that is the whole cell, or that follows a T, or spaces with or without a comma.
func findClock(cell string) (before string, c clock, found bool) {
	for i := range len(cell) {
		s := scanner{cell[i:]}
		switch mark := s.skip("T", ", ", " "); {
		case mark == "" && i > 0:
			continue
		case mark != "T":
			s.rest = strings.TrimLeft(s.rest, " ")
		}
		if c, found = scanClock(s); found {
			return cell[:i], c, true
		}
	}
	return "", clock{}, false
}

func scanClock(s scanner) (c clock, ok bool) {
	if c.hour = s.digits(1, 2); c.hour == "" || s.skip(":") == "" {
		return c, false
	}
	if c.minute = s.digits(2, 2); c.minute == "" {
		return c, false
	}
	if s.skip(":") != "" {
		from := s.rest
		if s.digits(2, 2) == "" || s.skip(".", ",") != "" && s.digits(1, len(from)) == "" {
			return c, false
		}
		c.second = from[:len(from)-len(s.rest)]
	}
	s.skip(" ")
	c.half = s.skip("am", "pm")
	s.skip(" ")
	s.skip("Z", "UTC", "GMT")
	if c.zoneSign = s.skip("+", "-"); c.zoneSign != "" {
		if c.zoneHour = s.digits(2, 2); c.zoneHour == "" {
			return c, false
		}
		s.skip(":")
		c.zoneMinute = s.digits(2, 2)
	}
	return c, s.rest == ""
}
