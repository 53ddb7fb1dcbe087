package parapet.lib.quantities_test

import data.parapet.lib.quantities

test_spellings_of_one_amount_are_equal if {
	every pair in [
		["0.1", "100m"], [0.1, "100m"], [1, "1000m"], ["1.5Gi", "1536Mi"], ["1E3", "1k"], ["1e-3", "1m"],
		[".5", "500m"], ["5.", "+5"], ["007", 7], ["1E", "1e18"], ["0.3", "300000u"], ["1e+06", "1M"],
		["0.1Ki", "102.4"], ["0.5Ei", "512Pi"], ["1.1Gi", "1181116006400m"], ["1.5000000000Ki", 1536],
	] {
		quantities.parse(pair[0]) == quantities.parse(pair[1])
	}
}

test_order if {
	every pair in [
		["1Gi", "2048Mi"], ["1G", "1Gi"], ["999m", 1], ["100m", "0.100000001"], [0, "1n"], ["9", "10"],
		["9007199254740992", "9007199254740993"], ["7Ei", "9223372036854775807"],
	] {
		quantities.parse(pair[0]) < quantities.parse(pair[1])
	}
}

test_units_and_billionths if {
	quantities.parse("1250m") == [1, 250000000]
	quantities.parse("7.999999999Ei") == [9223372035701854303, 393153024]
	quantities.parse("0Mi") == quantities.zero
}

test_rounds_up_to_a_billionth if {
	quantities.parse("1e-29") == [0, 1]
	quantities.parse("0.9999999999") == [1, 0]
}

test_unreadable_is_undefined if {
	every quantity in [
		"", ".", "Mi", "1K", "1GB", "1 Gi", "1Gi\n", "-1", "1.2.3", "1e", "1e1.5", "1e3m", "1é", "0x10",
		"1e99999999", "1e30", "8Ei", "10E", "99999999999999999999", "9999999999999999999Ei", "0.0000000001Ki",
		null, true, [], {},
	] {
		not quantities.parse(quantity)
	}
}
