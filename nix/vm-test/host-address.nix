# Where pods reach the machine that runs k3s: its address on the bridge of the default pod network.
"10.42.0.1"
