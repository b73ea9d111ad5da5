"""The Razorpay adapter."""
