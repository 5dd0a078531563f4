"""Problems of propagation and assimilation whose answers are known exactly."""
