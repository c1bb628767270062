# The defaults of every setting are this preset's.
preset: laptop
