import { users } from '@belfry/db';
import { eq } from 'drizzle-orm';
import { Arg, Ctx, Field, ID, Mutation, ObjectType, Query, Resolver } from 'type-graphql';
import type { EventsApp } from '../../events/feature';
import { checked } from '../../graphql/input';
import { type Context, Permit } from '../access/access';
import { recordChange } from '../changes/changes';
import { accountEmail } from '../label';
import { instanceAdministrator } from '../members/people';
import { handOutResetToken, resetLinkOf } from './reset-links';

@ObjectType()
class User {
  @Field(() => ID) id!: string;
  @Field(() => String) email!: string;
  @Field(() => String) name!: string;
  @Field(() => Boolean, { description: "Whether they are the instance's administrator." }) administrator!: boolean;
}

@ObjectType({ description: 'What the sign-in page needs to know.' })
class Instance {
  @Field(() => Boolean, { description: 'There is no administrator yet.' }) setupPending!: boolean;
  @Field(() => Boolean) openSignUp!: boolean;
  @Field(() => Boolean, { description: 'It can send invitations and password resets.' }) mail!: boolean;
  @Field(() => String, { nullable: true, description: "The OIDC provider's name." }) singleSignOn!: string | null;
}

@Resolver()
export class AccountResolver {
  constructor(private readonly app: Pick<EventsApp, 'clock' | 'database' | 'settings' | 'signals'>) {}

  @Permit('anyone')
  @Query(() => Instance)
  async instance(): Promise<Instance> {
    const { signup, smtpUrl, oidc } = this.app.settings;
    return {
      setupPending: !(await instanceAdministrator(this.app.database.db)),
      openSignUp: signup === 'open',
      mail: Boolean(smtpUrl),
      singleSignOn: oidc?.name ?? null,
    };
  }

  @Permit('anyone')
  @Query(() => User, { nullable: true, description: 'The person who is signed in. Null for a token.' })
  async me(@Ctx() { actor }: Context): Promise<User | null> {
    if (actor?.kind !== 'member') return null;
    const [user] = await this.app.database.db.select().from(users).where(eq(users.id, actor.id));
    return user ?? null;
  }

  @Permit('administrator')
  @Mutation(() => String, { description: 'For someone whom mail cannot reach. It works once, within an hour.' })
  async createPasswordResetLink(@Arg('email', () => String) given: string, @Ctx() context: Context): Promise<string> {
    const { actor } = await context.principal();
    const email = checked(accountEmail, given, 'email');
    const token = await handOutResetToken(this.app.database.db, email, (tx, workspaceId, note) =>
      recordChange(this.app, tx, workspaceId, actor, note),
    );
    return resetLinkOf(this.app.settings.url, token);
  }
}
