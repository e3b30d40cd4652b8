"""Is A better than B? Many runs, scored on the same documents, and what luck could explain."""
