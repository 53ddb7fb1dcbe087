package parapet.lib.upgrade_test

import data.parapet.lib.upgrade

test_the_next_minor_by_default if {
	every version in ["1.30", "v1.30.4", "1.30+", "v1.30.4-vendor.1"] {
		upgrade.target_minor == 31 with input.parameters as {"kubernetesVersion": version, "targetVersion": ""}
	}
}

test_a_named_target if {
	upgrade.target_minor == 34 with input.parameters as {"kubernetesVersion": "1.30", "targetVersion": "1.34"}
}
