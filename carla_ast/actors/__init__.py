"""What an actor is: its class, its shape and its dynamics."""
