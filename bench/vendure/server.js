// Vendure at its defaults, with a payment handler that makes no network call.
const { bootstrap, DefaultLogger, LanguageCode, LogLevel, PaymentMethodHandler } = require('@vendure/core');

const config = JSON.parse(process.env.VENDURE_BENCH);

const instantHandler = new PaymentMethodHandler({
  code: 'instant',
  description: [{ languageCode: LanguageCode.en, value: 'Authorizes and settles immediately' }],
  args: {},
  createPayment: (_context, order, amount) => ({ amount, state: 'Authorized', transactionId: order.code }),
  settlePayment: () => ({ success: true }),
});

bootstrap({
  apiOptions: { hostname: '127.0.0.1', port: config.port },
  authOptions: { tokenMethod: 'bearer', superadminCredentials: { identifier: 'admin', password: config.password } },
  dbConnectionOptions: { type: 'postgres', synchronize: true, ...config.database },
  paymentOptions: { paymentMethodHandlers: [instantHandler] },
  logger: new DefaultLogger({ level: LogLevel.Warn }),
});
