"""What ``navatala bench`` measures, how it measures it, and how it shows the results."""
