"""What train_nn.py and run_nn.py do."""
