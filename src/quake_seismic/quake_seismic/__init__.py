"""Record readers, conditioning, spectra, intensity and fidelity scores."""
