"""Network layers and learning rules, shared by every learner."""
