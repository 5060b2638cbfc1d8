"""YuniKorn and Kueue, fairness at the control plane, and placement by measured load."""
