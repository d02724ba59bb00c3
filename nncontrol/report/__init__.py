"""Tables, figures and files made from runs."""
